{%- from 'shop.jinja' import home, work with context %}

include:
  - web.stage

configure:
  file.managed:
    - name: {{ home }}/shop.conf
    - source: salt://web/shop.conf.jinja
    - template: jinja
    - require:
      - cmd: fetch-release

restart:
  cmd.run:
    - name: {{ work(1) }} && head -1 shop.conf >> restarts
    - cwd: {{ home }}
    - onchanges:
      - file: configure

health-check:
  cmd.run:
    - name: {{ work(2) }} && test ! -e sick
    - cwd: {{ grains.lab_root }}
    - require:
      - cmd: restart
