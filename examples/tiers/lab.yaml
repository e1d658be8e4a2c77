# A top master with two syndics, each of which has one minion. Run it with: sylvite lab examples/tiers
master:
  peer: &peer
    'minion.*': [grains.item]
syndics:
  syndic1: &site
    syndic_forward: [peer, mine]
    peer: *peer
  syndic2: *site
minions:
  minion1:
    under: syndic1
    grains: {site: paris}
    mine_functions: &mine
      site: {mine_function: grains.get, key: site}
  minion2:
    under: syndic2
    grains: {site: lyon}
    mine_functions: *mine
commands:
  - salt-run manage.syndics
  - salt --grain site:lyon test.ping
  # minion1 asks minion2, through three masters.
  - salt --out=yaml minion1 publish.publish minion2 grains.item site
  # And renders a file from the mine of both sites.
  - salt '*' mine.update
  - salt --state-output=terse minion1 state.apply neighbours
  - cat "$LAB/minion1/neighbours"
