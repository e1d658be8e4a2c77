version: v1
# `sleep` stands for the real work. Its times are in units of this many seconds.
pace: 0.05
