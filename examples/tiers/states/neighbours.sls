{{ grains.lab_root }}/neighbours:
  file.managed:
    - contents:
      {%- for minion, site in salt['mine.get']('*', 'site') | dictsort %}
      - {{ minion }} is in {{ site }}
      {%- endfor %}
