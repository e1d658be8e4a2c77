{#- A lab's minions share the host, so each writes only under its own folder. #}
{%- set data = grains.lab_root ~ '/srv/database' %}

data-folder:
  file.directory:
    - name: {{ data }}
    - mode: '0700'
    - makedirs: true

create-schema:
  cmd.run:
    - name: echo 'create table orders (id int);' > {{ pillar.database.name }}.sql
    - cwd: {{ data }}
    - creates: {{ data }}/{{ pillar.database.name }}.sql
    - require:
      - file: data-folder
