nginx-package:
  pkg.installed:
    - name: nginx

nginx-site:
  file.managed:
    - name: /etc/nginx/conf.d/site.conf
    - source: salt://web/site.conf.jinja
    - template: jinja
    - require:
      - pkg: nginx-package

nginx-service:
  service.running:
    - name: nginx
    - enable: true
    - watch:
      - file: nginx-site
