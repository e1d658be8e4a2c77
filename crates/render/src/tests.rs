//! What Salt cannot be asked about: our messages, places and limits. Behaviour that Salt shares is
//! in `tests/cases/render`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use api::{Builtins, Ctx, Document, Grains, Job, Kind, Registry, Result, Services, Template};
use config::{Config, Role};
use fileserver::LocalRoots;
use value::{Map, Value, list, map};

use crate::{MODULES, Renderer};

static TABLES: &[(Kind, &[api::Module])] = &[(Kind::Module, MODULES)];

/// Renders `source` as `main.sls`, with these files beside it.
fn render_with(source: &[u8], files: &[(&str, &str)], grains: Arc<dyn Grains>) -> Result<Document> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(root.path().join(name), text).unwrap();
    }
    let roots = map! { "file_roots" => map! { "base" => list![root.path()] } };
    let config = Arc::new(Config::defaults(Role::Minion).with(&roots).unwrap());
    let services = Services {
        registry: Registry(vec![Arc::new(Builtins(TABLES))]),
        files: Arc::new(LocalRoots::files(&config).unwrap()),
        render: Arc::new(Renderer::default()),
        grains,
        ..Services::default()
    };
    let template = Template {
        source,
        name: "main.sls",
        saltenv: "base",
        sls: Some("main"),
        ..Template::default()
    };
    Ctx::new(config, Arc::new(services), Job::default()).render_data("jinja|yaml", &template)
}

fn render(source: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Result<Document> {
    render_with(source.as_ref(), files, Arc::new(Map::new()))
}

fn refusal(source: impl AsRef<[u8]>, files: &[(&str, &str)]) -> String {
    render(source, files).map(|document| document.value).unwrap_err().to_string()
}

#[track_caller]
fn check_refusal(source: &str, expected: &str) {
    let said = refusal(source, &[]);
    assert!(said.contains(expected), "{expected:?} is not in:\n{said}");
}

#[test]
fn a_mistake_shows_its_line_and_the_near_name() {
    let expected = [
        "Jinja variable 'prot' is undefined; line 3",
        "  --> main.sls:3",
        " 3 | b: {{ prot }}",
        "  hint: did you mean 'port'?",
    ];
    assert_eq!(refusal("{% set port = 1 %}\na: 1\nb: {{ prot }}\n", &[]), expected.join("\n"));
}

#[test]
fn hints_cover_every_kind_of_name() {
    check_refusal("{{ {'port': 1}.prot }}", "did you mean 'port'?");
    check_refusal("{{ 'a'.startwith('a') }}", "did you mean 'startswith'?");
    check_refusal("{{ pilar }}", "did you mean 'pillar'?");
    check_refusal("{{ 1 | ymal }}", "did you mean 'yaml'?");
    check_refusal("{{ 1 is defnied }}", "did you mean 'defined'?");
    check_refusal("{{ 'a' | indent(frist=true) }}", "did you mean 'first'?");
    check_refusal("{{ salt['log.debgu'](1) }}", "Did you mean 'log.debug'?");
    check_refusal("{{ salt.log.debgu(1) }}", "Did you mean 'log.debug'?");
    check_refusal("{% inculde 'a' %}", "did you mean 'include'?");
    check_refusal("{{ {}.iteritems() }}", "write 'items()'");
    check_refusal(
        "\n{% for a in b %}\n{% if a %}\n{% endfor %}",
        "the 'if' on line 3 is still open",
    );
    check_refusal("#!jinja|yml\na: 1", "did you mean 'yaml'?");
    check_refusal("#!mako\na: 1", "The renderer 'mako' is not available");
    assert!(
        refusal("{% include 'map.jnija' %}", &[("map.jinja", "")])
            .ends_with("did you mean 'map.jinja'?")
    );
}

#[test]
fn a_mistake_in_an_imported_macro_names_both_files() {
    let library = [("lib.jinja", "\n{% macro half(n) %}\n{{ n / 0 }}\n{% endmacro %}")];
    let expected = [
        "Jinja error: division by zero",
        "lib.jinja(3): reached from main.sls:2",
        "  --> lib.jinja:3",
        " 3 | {{ n / 0 }}",
    ];
    assert_eq!(
        refusal("{% from 'lib.jinja' import half %}\n{{ half(1) }}", &library),
        expected.join("\n")
    );
}

#[test]
fn yaml_mistakes_are_traced_through_jinja() {
    let source = "{# one\n   two #}\n{%- for n in [1, 1] %}\nid-{{ n }}: x\n{%- endfor %}";
    check_refusal(source, "main.sls:4\n 4 | id-{{ n }}: x\n   = id-1: x  (as rendered)");
    check_refusal("a:\n\tb: 1", "Illegal tab character; line 2");
    check_refusal(
        "#jinja2: {\"trim_blocks\": true}\n{% if 1 %}\n{% endif %}\na: b: c",
        "main.sls:4",
    );
    let said =
        refusal("{% import_yaml 'd.yaml' as d %}", &[("d.yaml", "{% set a = 1 -%}\na: 1\na: 2\n")]);
    assert!(said.contains("found conflicting ID 'a'") && said.contains("d.yaml:3"), "{said}");
}

#[test]
fn data_is_traced_to_the_file_that_holds_it() {
    let source = "{% set n = 2 -%}\none:\n  key: {{ n }}\n{% include 'more.sls' %}\n";
    let document = render(source, &[("more.sls", "\ntwo:\n  - a\n  - b\n")]).unwrap();
    let place =
        |path: Value| document.source.as_ref().unwrap().locate(path.as_list().unwrap()).unwrap();
    let (key, item) = (place(list!["one", "key"]), place(list!["two", 1]));
    assert_eq!((&*key.file, key.line, key.rendered.as_deref()), ("main.sls", 3, Some("  key: 2")));
    assert_eq!((&*item.file, item.line, item.rendered), ("more.sls", 4, None));
}

#[test]
fn lines_are_counted_past_16_bits() {
    check_refusal(&("\n".repeat(70_000) + "{{ nope }}"), "; line 70001");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "#!jinja|yaml\n{% include 'part' %}\nnäme: |\n  {{ 'é' }}\n  two\nlast: 1\n";
    let variants: [fn(&str) -> String; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().into(),
    ];
    for saved in variants {
        let value = render(saved(clean), &[("part", &saved("a: 1\n"))]).unwrap().value;
        assert_eq!(value.to_string(), r"{'a': 1, 'näme': 'é\ntwo\n', 'last': 1}");
    }
    for empty in ["", " \n", "\u{feff}", "# note\n", "{# note #}", "#!json\n"] {
        assert_eq!(render(empty, &[]).unwrap().value, Value::Map(Map::new()), "{empty:?}");
    }
    assert!(
        refusal(b"a: 1\nb: caf\xe9\n", &[])
            .starts_with("'main.sls' is not UTF-8: line 2 has the byte 0xe9")
    );
    assert!(refusal(b"\xff\xfea\0", &[]).starts_with("'main.sls' is UTF-16"));
}

#[test]
fn imports_stay_under_the_roots() {
    check_refusal("{% include '../etc/passwd' %}", "TemplateNotFound");
    check_refusal("{% include '/etc/passwd' %}", "TemplateNotFound");
}

#[test]
fn runaway_templates_are_refused() {
    let repeated = |times: u32, step: &str, end: &str| {
        format!(
            "{{% set n = namespace(v=['x']) %}}{{% for _ in range({times}) %}}{{% set n.v = {step} %}}{{% endfor %}}{end}"
        )
    };
    check_refusal("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested more than 200 deep");
    check_refusal(
        "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        "nested more than 200 deep",
    );
    check_refusal("{{ 'x' * 10 ** 12 }}", "more than 64 MiB");
    check_refusal("{{ '%999999999999d' % 1 }}", "more than 64 MiB");
    check_refusal("{{ [1] * 10 ** 12 }}", "more than 2000000 items");
    check_refusal("{{ '::/8' | network_hosts }}", "more than 2000000 items");
    check_refusal("{{ range(30) | permutations | list }}", "more than 2000000 items");
    check_refusal("{{ 10 ** 100 }}", "does not fit in 128 bits");
    check_refusal(&repeated(99, "n.v ~ n.v", ""), "more than 64 MiB");
    check_refusal(&repeated(99, "[n.v, n.v]", "{{ n.v | yaml }}"), "more than 2000000 items");
    check_refusal(&repeated(100_000, "[{'k': (n.v,)}]", "{{ n.v }}"), "nested more than 200 deep");
    for use_of_a_cycle in ["d", "d | json", "d | flatten", "salt.slsutil.merge(d, d)"] {
        let source =
            format!("{{% set d = {{}} %}}{{% do d.update(a=[d]) %}}{{{{ {use_of_a_cycle} }}}}");
        check_refusal(&source, "or contains itself");
    }
    for tag in ["include 'a'", "import 'a' as a", "extends 'a'"] {
        let source = format!("{{% {tag} %}}");
        assert!(refusal(&source, &[("a", &source)]).contains("nested more than 200 deep"), "{tag}");
    }
}

#[test]
fn deep_syntax_is_refused_and_long_syntax_is_not() {
    for link in ["not ", "-", "1 + ", "1 if 1 else ", "("] {
        check_refusal(&format!("{{{{ {}1 }}}}", link.repeat(100_000)), "too long a chain");
    }
    check_refusal(
        &format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(50_000)),
        "too long a chain",
    );
    check_refusal(&"{% if 1 %}".repeat(50_000), "maximum recursion");
    let long = format!(
        "a: {{{{ {}1 }}}}\nb: {{{{ [{}] | length }}}}",
        "1 + ".repeat(990),
        "1, ".repeat(9000)
    );
    assert_eq!(render(long, &[]).unwrap().value, Value::Map(map! { "a" => 991, "b" => 9000 }));
    let branches =
        format!("{{% if 0 %}}{}{{% else %}}a: 1{{% endif %}}", "{% elif 0 %}".repeat(1990));
    assert_eq!(render(branches, &[]).unwrap().value, Value::Map(map! { "a" => 1 }));
}

/// Whatever they are given, they answer or refuse.
#[test]
fn no_filter_or_method_panics() {
    const VALUES: &[&str] = &[
        "nope",
        "none",
        "-3",
        "2 ** 126",
        "1e308",
        "''",
        "'é%{\\n'",
        "[]",
        "[1, 'a']",
        "{'a': {} }",
    ];
    let touches_the_host = |name: &&str| matches!(*name, "dns_check" | "list_files" | "http_query");
    let filters = crate::filters::names()
        .filter(|name| !touches_the_host(name))
        .map(|name| format!("| {name}"));
    let receivers = ["".into(), crate::obj::Obj::list(Vec::new()), Value::from(Map::new()).into()];
    let methods = receivers.iter().flat_map(crate::methods::names).map(|name| format!(".{name}"));
    let services = Services { render: Arc::new(Renderer::default()), ..Services::default() };
    let cx = Ctx::new(Arc::new(Config::defaults(Role::Minion)), Arc::new(services), Job::default());
    let mut random = fastrand::Rng::with_seed(1);
    let mut answered = 0;
    for operation in filters.chain(methods) {
        for pass in 0..60 {
            let args = Vec::from_iter((0..pass % 3).map(|_| VALUES[random.usize(..VALUES.len())]));
            let source = format!(
                "{{{{ ({}){operation}({}) }}}}",
                VALUES[pass % VALUES.len()],
                args.join(", ")
            );
            let template = Template { source: source.as_bytes(), ..Template::default() };
            answered += usize::from(cx.render_text("jinja", &template).is_ok());
        }
    }
    assert!(answered > 1000, "only {answered} calls got as far as an answer");
}

#[test]
fn grains_are_collected_only_when_all_are_wanted() {
    struct Watched(AtomicBool);
    impl Grains for Watched {
        fn all(&self) -> Map {
            self.0.store(true, Ordering::Relaxed);
            map! { "os" => "Debian" }
        }

        fn get(&self, name: &str) -> Option<Value> {
            (name == "os").then(|| "Debian".into())
        }
    }
    let collects = |expression: &str| {
        let grains = Arc::new(Watched(AtomicBool::new(false)));
        render_with(format!("a: {{{{ {expression} }}}}").as_bytes(), &[], grains.clone()).unwrap();
        grains.0.load(Ordering::Relaxed)
    };
    assert!(!collects("[grains.os, grains['os'], grains.get('x'), 'y' in grains]"));
    assert!(collects("grains | list"));
}
