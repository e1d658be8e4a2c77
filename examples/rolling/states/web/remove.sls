{%- from 'shop.jinja' import home with context %}

remove-shop:
  file.absent:
    - name: {{ home }}
