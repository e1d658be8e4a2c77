{% from 'microservice/map.jinja' import folder %}

manifests:
  file.managed:
    - name: {{ (folder ~ '/deploy/kubernetes.yaml') | tojson }}
    - source: salt://microservice/kubernetes.yaml.jinja
    - template: jinja
    - makedirs: True

# From the templates, so that a dry run shows the cluster's diff before the file is written, and the
# secret is never written at all.
deployed:
  kubectl.applied:
    - source:
        - salt://microservice/secret.yaml.jinja
        - salt://microservice/kubernetes.yaml.jinja
    - template: jinja
