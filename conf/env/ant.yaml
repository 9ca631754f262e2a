defaults: [base, _self_]
id: Ant-v5
