# Data for the outputters. samples.json holds what Salt printed for each: see record.py.
- out: highstate
  settings: {}
  data: &run
    web1: &states
      cmd_|-fails_|-exit 1_|-run: {__id__: fails, __sls__: s, __run_num__: 4, name: exit 1, result: false, comment: "two\nlines ", changes: {retcode: 1, stdout: ""}, start_time: "10:00:00.4", duration: 1200.5}
      test_|-clean_|-clean_|-nop: {__id__: clean, __sls__: s, __run_num__: 0, name: clean, result: true, comment: Success!, changes: {}, start_time: "10:00:00.0", duration: 0.5}
      file_|-many_|-/a_|-managed: {__id__: many, __sls__: s, __run_num__: 1, name: /a, result: true, comment: made, changes: {diff: "+a\n-b\n"}, start_time: "10:00:00.1", duration: 2.25}
      file_|-many_|-/b_|-managed: {__id__: many, __sls__: s, __run_num__: 2, name: /b, result: true, comment: made, changes: {mode: "0644"}, start_time: "10:00:00.2", duration: 3.0, __parallel__: true}
      pkg_|-vim_|-vim_|-installed:
        {__id__: vim, __sls__: s, __run_num__: 3, name: vim, result: null, comment: [a, b], changes: {}, data: {k: v}, start_time: "10:00:00.3", duration: 7,
         warnings: [A warning that goes on for long enough to be broken at a well-chosen hyphen or  space, "and a-word-wider-than-any-line0123456789012345678901234567890123456789012345678901234567890123456789 too"]}
- {out: highstate, data: *run, settings: {color: true, state_output_pct: true}}
- {out: highstate, data: *run, settings: {color: true, state_output: terse}}
- {out: highstate, data: *run, settings: {state_output: terse_id, state_tabular: true}}
- {out: highstate, data: *run, settings: {state_output: terse, state_tabular: "{0}{{{4:>8}}} {2}.{3:9}|{6[duration]:7}|{1}{5}"}}
- {out: highstate, data: *run, settings: {state_output: mixed, state_output_profile: false}}
- {out: highstate, data: *run, settings: {state_output: changes_id}}
- {out: highstate, data: *run, settings: {state_output: filter, state_output_terse: "False", state_output_exclude: "True,None"}}
- {out: highstate, data: *run, settings: {state_verbose: false, color: CYAN}}
- {out: highstate, data: *run, settings: {state_output_diff: true, state_compress_ids: true}}
- {out: highstate, settings: {color: true}, data: {a: [No matching sls, "x\ny"], b: "some\ntext", c: true, d: {}, e: null}}
- {out: highstate, settings: {}, data: [not, states]}
- out: highstate
  settings: {color: true}
  data:
    retcode: 1
    outputter: highstate
    data:
      m_master:
        salt_|-step_|-step_|-state: {__run_num__: 0, name: step, result: false, comment: Run failed, changes: {out: highstate, ret: {web1: *states, web2: [error]}}}
        salt_|-inner_|-state.orch_|-runner: {__run_num__: 1, name: state.orch, result: true, comment: Ran, changes: {return: {data: {n_master: {test_|-a_|-a_|-nop: {__run_num__: 0, result: true, comment: "", changes: {}}}}}}}
- out: nested
  settings: {color: true}
  data: &mixed
    local:
      text: "one\ntwo\rthree"
      empty: ["", [], {}]
      list: [1, 2.5, null, "a\nb", [x, [true]], {z: 1, a: é}]
      keys: {10: a, 9: b}
      long: Words that go on and on until they no longer fit within the eighty columns of one line, and then on.
- {out: nested, settings: {nested_indent: 2}, data: {a: {1: x, b: "\e[31m"}}}
- {out: json, data: *mixed, settings: {}}
- {out: json, data: *mixed, settings: {output_indent: -1}}
- {out: json, data: *mixed, settings: {output_indent: 0}}
- {out: json, data: *mixed, settings: {output_indent: pretty}}
- {out: nested, data: *mixed, settings: {output: yaml}}
- {out: yaml, data: *mixed, settings: {output_indent: 4}}
- {out: yaml, data: *mixed, settings: {output_indent: -1}}
- {out: pprint, data: *mixed, settings: {}}
- {out: pprint, data: *run, settings: {output_indent: 4}}
- {out: pprint, data: "A text alone that goes on and on until it no longer fits within eighty columns of\na line", settings: {}}
- {out: raw, data: *mixed, settings: {}}
- {out: txt, data: {a: "x\ny", b: [1], c: ""}, settings: {}}
- {out: no_return, data: {b: "Minion did not return.\nLook it up", a: {x: y}}, settings: {color: true}}
- {out: key, data: {minions_pre: [b, a], minions: [], minions_denied: [], minions_rejected: [c], local: {master.pem: "aa:bb"}}, settings: {color: true}}
- {out: table, data: {m: [{disk_size: 10, name: a}, {disk_size: 200, name: long name}], n: {deep: [x, yy]}}, settings: {color: true}}
- {out: table, data: {m: {rows: [[a, bb]], heads: [first, second]}}, settings: {out.table.rows_key: rows, out.table.labels_key: heads, out.table.justify: right, out.table.separate_rows: false}}
