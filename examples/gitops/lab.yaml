# From a commit to an applied change to reported drift. Run it with: sylvite lab examples/gitops
master:
  fileserver_backend: [gitfs]
  gitfs_remotes: [$LAB/states.git]
  gitfs_base: main
  state_output: terse
minions:
  web1:
  web2:
commands:
  # The team's repository, and its first commit.
  - cp -R repository "$LAB/states.git" && git -C "$LAB/states.git" init --quiet --initial-branch main
  - ./commit "Set up the shop"
  - salt '*' state.apply
  # A second commit changes a setting and drops a file. Until it is applied, that is drift.
  - sed -i 's/workers = 2/workers = 8/' "$LAB/states.git/shop/shop.conf"
  - sed -i '/shop.banner/d' "$LAB/states.git/top.sls"
  - ./commit "Add workers, and take the banner down"
  - "! salt-run --out=yaml drift.report web1"
  - salt '*' state.apply
  - salt --out=yaml web1 state.orphans
  - salt '*' state.prune
  - salt-run --out=yaml drift.report
  # Somebody edits a file by hand.
  - echo 'debug = on' >> "$LAB/web2/shop.conf"
  - "! salt-run --out=yaml drift.report web2"
