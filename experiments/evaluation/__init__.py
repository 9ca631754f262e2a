"""The measurements that every method gets. Only here are true rewards read."""
