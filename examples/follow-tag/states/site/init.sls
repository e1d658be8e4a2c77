/srv/site/compose.yaml:
  file.managed:
    - source: salt://site/compose.yaml
    - template: jinja
    - makedirs: True

/srv/site:
  docker_compose.up:
    - pull: True
    - require:
        - file: /srv/site/compose.yaml
