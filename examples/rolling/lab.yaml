# A database migration and a rolling web deployment. Run it with `sylvite lab examples/rolling`.
master:
  state_output: mixed_id
minions:
  db1:
    grains: {role: db}
  web1:
    grains: {role: web}
  web2:
    grains: {role: web}
  web3:
    grains: {role: web}

commands:
  - sylvite graph orch.deploy
  # The new release does not come up on web2, so the rollout stops there and spares web3.
  - touch "$LAB/web2/sick"
  - "! salt-run -l quiet --jid=first state.orchestrate orch.deploy parallel=True pillar='{version: v2}'"
  # Once web2 is mended, the rollout goes on from there. Nothing is done twice.
  - rm "$LAB/web2/sick"
  - salt-run state.orchestrate resume=first
  - cat "$LAB/db1/srv/database/applied" "$LAB"/web*/srv/shop/restarts
  # The web tier goes before the database under it.
  - salt-run state.orchestrate orch.deploy teardown=True
