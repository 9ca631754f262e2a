# The posterior's own policy acts. Practice only supplies auxiliary episodes.
defaults: [practice, _self_]
acts: false
