{#- A lab's minions share the host, so each writes only under its own folder. #}
{%- set home = grains.lab_root ~ '/srv/shop' %}

shop-config:
  file.managed:
    - name: {{ home }}/shop.conf
    - source: salt://web/shop.conf.jinja
    - template: jinja
    - mode: '0640'
    - makedirs: true

reload-shop:
  cmd.run:
    - name: echo reloaded {{ grains.id }}
    - onchanges:
      - file: shop-config
