{% set image = 'registry.example.com/site:stable' %}

site:
  image: {{ image }}

beacons:
  docker_image:
    - images:
        - {{ image }}
    - interval: 60
