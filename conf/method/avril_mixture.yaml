defaults: [avril, _self_]
name: avril_mixture
components: 2
