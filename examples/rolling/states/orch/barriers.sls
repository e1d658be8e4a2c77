# For ../../measure: no web host starts until the database host has done everything.
database:
  salt.state:
    - tgt: 'role:db'
    - tgt_type: grain
    - sls: database
    - pillar: {pace: {{ pillar.pace }}}

web:
  salt.state:
    - tgt: 'role:web'
    - tgt_type: grain
    - sls: web
    - pillar: {pace: {{ pillar.pace }}}
    - require: [database]
