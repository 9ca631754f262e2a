_target_: qvirl.Features
hidden: [64, 64]
activation: elu
