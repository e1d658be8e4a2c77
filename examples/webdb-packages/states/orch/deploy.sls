deploy-database:
  salt.state:
    - tgt: 'role:db'
    - tgt_type: grain
    - sls: database

deploy-web:
  salt.state:
    - tgt: 'role:web'
    - tgt_type: grain
    - sls: web
    - require:
      - salt: deploy-database
