postgresql:
  pkg.installed: []
  service.running:
    - enable: true
    - require:
      - pkg: postgresql
