{% from 'microservice/map.jinja' import folder, service %}

include:
  - microservice.kubernetes
  {% if service.database %}
  - microservice.database
  {% endif %}

jenkinsfile:
  file.managed:
    - name: {{ (folder ~ '/Jenkinsfile') | tojson }}
    - source: salt://microservice/Jenkinsfile.jinja
    - template: jinja
