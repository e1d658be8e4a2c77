settings:
  file.managed:
    - name: {{ grains.lab_root }}/shop.conf
    - source: salt://shop/shop.conf
