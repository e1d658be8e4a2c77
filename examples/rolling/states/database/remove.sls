{%- from 'shop.jinja' import data with context %}

drop-database:
  file.absent:
    - name: {{ data }}
