"""The state tree that is measured, and a CFEngine policy that does the same."""

STATIC = "".join(f"rule {n}: keep, compress and rotate weekly\n" for n in range(50))
MAP = """{% set conf = salt['grains.filter_by']({'default': {'workers': 2, 'mode': '0640'}, 'Suse': {'workers': 3}},
    base='default', merge=salt['pillar.get']('lookup', {})) %}
{% do conf.update({'root': pillar['root'] ~ '/' ~ grains['id']}) %}
"""
SITE = "# @APP\nserver {{ site }}\nport {{ port }}\nworkers {{ workers }}\n"
SLS = """{% from 'map.jinja' import conf with context %}
{% set app, base = pillar['apps']['@APP'], conf.root ~ '/@APP' %}
@APP-base: {file.directory: [name: {{ base }}, mode: '0755', makedirs: True@AFTER]}
@APP-sites: {file.directory: [name: {{ base }}/sites, mode: '0750', require: [file: @APP-base]]}
@APP-data: {file.directory: [name: {{ base }}/data, mode: '0750', require: [file: @APP-base]]}
{% for site in app.sites %}
@APP-{{ site.name }}:
  file.managed:
    - name: {{ base }}/sites/{{ site.name }}.conf
    - source: salt://@APP/site.conf.jinja
    - template: jinja
    - context: {site: {{ site.name }}, port: {{ site.port }}, workers: {{ conf.workers }}}
    - user: root
    - mode: '{{ conf.mode }}'
    - require: [file: @APP-sites]
    - onchanges_in: [cmd: @APP-reload]
{% endfor %}
@APP-rules: {file.managed: [name: {{ base }}/rules, source: 'salt://@APP/rules', mode: '0644']}
@APP-secret: {file.managed: [name: {{ base }}/secret, contents_pillar: 'apps:@APP:secret', mode: '0600']}
@APP-default: {file.symlink: [name: {{ base }}/default, target: sites/site0.conf, require: [file: @APP-site0]]}
@APP-current: {file.symlink: [name: {{ base }}/current, target: data, require: [file: @APP-data]]}
@APP-tune:
  file.replace: [name: {{ base }}/data/ini, pattern: '= .*$', repl: = off, backup: False, require: [cmd: @APP-init]]
@APP-init: {cmd.run: [name: echo debug = on > {{ base }}/data/ini, creates: {{ base }}/data/ini]}
@APP-reload: {cmd.run: [name: echo reloaded > {{ base }}/data/reloaded]}
"""
STEP = "step: {cmd.run: [name: echo {{ pillar['step'] }} {{ grains['id'] }} >> {{ pillar['root'] }}/steps]}\n"
CHAIN = """{% for n in range(10)|reverse %}
step{{ n }}: {salt.state: [tgt: m{{ n % 2 }}, sls: step, pillar: {step: {{ n }}}
  {%- if n %}, require: [salt: step{{ n - 1 }}]{% endif %}]}
{% endfor %}
"""
POLICY = """body common control { bundlesequence => { @BUNDLES }; }
body perms m(mode) { mode => "$(mode)"; rxdirs => "false"; }
body perms own(mode) { mode => "$(mode)"; rxdirs => "false"; owners => { "root" }; }
body copy_from cp(path) { source => "$(path)"; compare => "digest"; copy_backup => "false"; }
body link_from ln(path) { source => "$(path)"; link_type => "relative"; when_no_source => "force"; }
body classes changed { promise_repaired => { "reload" }; scope => "bundle"; }
body contain shell { useshell => "useshell"; umask => "022"; }
body replace_with off { replace_value => "debug = off"; }
bundle edit_line tune { replace_patterns: "^debug = (?!off).*$" replace_with => off; }
"""
BUNDLE = (
    """bundle agent @APP { files:
  "@BASE/." create => "true", perms => m("755");
  "@BASE/sites/." create => "true", perms => m("750");
  "@BASE/data/." create => "true", perms => m("750");
  "@BASE/rules" copy_from => cp("@TREE/@APP/rules"), perms => m("644");
  "@BASE/secret" create => "true", content => "key-@APP$(const.n)", perms => m("600");
  "@BASE/default" link_from => ln("./sites/site0.conf");
  "@BASE/current" link_from => ln("./data");
  "@BASE/data/ini" edit_line => tune, if => fileexists("@BASE/data/ini");
"""
    + "".join(
        f"""  "@BASE/sites/site{n}.conf" create => "true", perms => own("640"), classes => changed,
    edit_template => "@TREE/@APP/site.conf.jinja", template_method => "mustache",
    template_data => '{{"site": "site{n}", "port": "{8000 + n}", "workers": "8"}}';
"""
        for n in range(10)
    )
    + """commands:
  "echo debug = on > @BASE/data/ini" contain => shell, unless => fileexists("@BASE/data/ini");
  reload:: "echo reloaded > @BASE/data/reloaded" contain => shell; }
"""
)
