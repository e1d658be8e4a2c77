# A database host and two web hosts. Run it with `sylvite lab examples/webdb`.
minions:
  db1:
    grains: {role: db}
  web1:
    grains: {role: web}
  web2:
    grains: {role: web}

commands:
  - salt-run state.orchestrate orch.deploy
  - cat "$LAB/web1/srv/shop/shop.conf"
  # The second run finds nothing to change.
  - salt-run state.orchestrate orch.deploy
