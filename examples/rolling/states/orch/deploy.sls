{%- set release = {'version': pillar.version} | json %}

database:
  salt.state:
    - tgt: 'role:db'
    - tgt_type: grain
    - sls: database
    - teardown: [database.remove]

# With parallel=True this runs while the database migrates.
stage:
  salt.state:
    - tgt: 'role:web'
    - tgt_type: grain
    - sls: web.stage
    - pillar: {{ release }}

roll-out:
  salt.state:
    - tgt: 'role:web'
    - tgt_type: grain
    - sls: web
    - pillar: {{ release }}
    - batch: 1
    - max_fail: 0
    - teardown: [web.remove]
    - require: [database, stage]
