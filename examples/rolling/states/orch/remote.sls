# For ../../measure: the states of barriers.sls, with all hosts starting at once.
everything:
  salt.state:
    - tgt: '*'
    - sls: together
    - pillar: {pace: {{ pillar.pace }}}
