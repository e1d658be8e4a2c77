# The minion that saw a tag move applies `site`, which pulls the image and restarts what uses it.
# Its id is taken from the event's tag and sent as a list, so that it cannot stand for other minions.
redeploy:
  local.state.apply:
    - tgt: {{ [tag.split('/')[2]] | tojson }}
    - tgt_type: list
    - args:
        - mods: site
        - queue: True
