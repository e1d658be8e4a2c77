{%- from 'shop.jinja' import data, work with context %}

migrations:
  file.recurse:
    - name: {{ data }}/migrations
    - source: salt://database/migrations

back-up:
  cmd.run:
    - name: {{ work(3) }} && touch schema.sql applied && cp schema.sql backup.sql
    - cwd: {{ data }}
    - onchanges:
      - file: migrations

migrate:
  cmd.run:
    - name: |
        {{ work(3) }}
        for file in migrations/*; do
          grep -qx "$file" applied || { cat "$file" >> schema.sql && echo "$file" >> applied; }
        done
    - cwd: {{ data }}
    - require:
      - cmd: back-up
    - onchanges:
      - file: migrations

# The web tier has no need of this one.
refresh-statistics:
  cmd.run:
    - name: {{ work(4) }}
    - onchanges:
      - cmd: migrate
