defaults: [valuewalk, _self_]
name: valuewalk_mixture
components: 2
