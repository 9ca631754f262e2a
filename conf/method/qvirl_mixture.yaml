defaults: [qvirl, _self_]
name: qvirl_mixture
components: 2
