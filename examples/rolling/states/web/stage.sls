{%- from 'shop.jinja' import home, work with context %}

fetch-release:
  cmd.run:
    - name: {{ work(5) }} && mkdir -p "$RELEASE"
    - env:
        RELEASE: {{ home }}/releases/{{ pillar.version }}
    - creates: {{ home }}/releases/{{ pillar.version }}
