defaults: [simulator, _self_]
transitions: 0
