banner:
  file.managed:
    - name: {{ grains.lab_root }}/banner.txt
    - contents: Opening soon
