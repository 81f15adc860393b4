use super::*;

/// Ids that a scripted server has given out.
#[derive(Clone, Default)]
struct Ids(Rc<RefCell<Vec<String>>>, Rc<Cell<u32>>);

impl Ids {
    fn issue(&self, kind: &str) -> String {
        self.1.update(|count| count + 1);
        self.0.borrow_mut().push(format!("{kind}-{}", 100 + self.1.get()));
        self.0.borrow().last().unwrap().clone()
    }

    fn check(&self, kind: &str, id: &str) -> Reply {
        match id.starts_with(kind) && self.0.borrow().iter().any(|it| it == id) {
            true => Ok(String::new()),
            false => fail(&format!("No such {kind}: {id}")),
        }
    }
}

#[test]
fn a_long_chain_is_found_in_any_order_and_is_made_once_for_all_probes() {
    let [a, b, c, d] = [(); 4].map({
        let ids = Ids::default();
        move |()| ids.clone()
    });
    let results = Script::new()
        .tool("read_run", "", texts(&["run_id", "grep"]), move |call| {
            a.check("run", call.text("run_id")).and_then(|_| shell(call, "grep"))
        })
        .tool("start_run", "", texts(&["job_id"]), move |call| {
            b.check("job", call.text("job_id")).map(|_| format!("Started run: {}", b.issue("run")))
        })
        .tool("add_job", "", texts(&["project_id"]), move |call| {
            c.check("project", call.text("project_id"))
                .map(|_| json!({"id": c.issue("job")}).to_string())
        })
        .tool("create_project", "", texts(&[]), move |_| {
            Ok(format!("Made with ID {}.", d.issue("project")))
        })
        .run(&[SHELL]);
    assert_eq!(chain(&results, "read_run"), ["create_project", "add_job", "start_run", "read_run"]);
    assert!(calls_of(&results, "create_project") <= 6, "{}", calls_of(&results, "create_project"));
}

#[test]
fn a_tool_that_deletes_gets_something_of_its_own_each_time() {
    let names = Rc::new(RefCell::new(vec!["kept".to_string()]));
    let [listed, made, left] = [(); 3].map(|()| names.clone());
    let results = Script::new()
        .tool("list_notes", "", texts(&[]), move |_| Ok(json!(*listed.borrow()).to_string()))
        .tool("create_note", "", texts(&["name"]), move |call| {
            made.borrow_mut().push(call.text("name").into());
            Ok("Saved".into())
        })
        .tool("delete_note", "", texts(&["name", "reason"]), move |call| {
            let place = left.borrow().iter().position(|it| it == call.text("name"));
            left.borrow_mut().remove(place.ok_or(Failure::Failed("No such note".into()))?);
            shell(call, "reason")
        })
        .run(&[SHELL]);
    assert_eq!(chain(&results, "delete_note"), ["create_note", "delete_note"]);
    assert_eq!(names.borrow()[0], "kept");
}

#[test]
fn a_call_that_must_come_first_is_part_of_the_evidence() {
    for error in ["Call open_line first", "Not connected"] {
        let is_open = Rc::new(Cell::new(false));
        let opened = is_open.clone();
        let get =
            move |call: &mut Call| if is_open.get() { shell(call, "word") } else { fail(error) };
        let open = move |_: &mut Call| {
            opened.set(true);
            Ok("Ready".into())
        };
        let results = Script::new()
            .tool("get_word", "", texts(&["word"]), get)
            .tool("open_line", "", texts(&[]), open)
            .run(&[SHELL]);
        assert_eq!(chain(&results, "get_word"), ["open_line", "get_word"], "{error}");
    }
}

#[test]
fn an_element_is_taken_from_a_snapshot() {
    let mut schema = texts(&["target", "text"]);
    schema["properties"]["target"]["description"] = "Element reference from the snapshot".into();
    let page = "- generic [ref=e1]:\n  - button \"Go\" [ref=e2]\n  - textbox \"Name\" [ref=e3]";
    let results = Script::new()
        .tool("get_snapshot", "", texts(&[]), |_| Ok(page.into()))
        .tool("type", "", schema, |call| match call.text("target") {
            "e3" => shell(call, "text"),
            _ => fail("It takes no text"),
        })
        .run(&[SHELL]);
    assert_eq!(chain(&results, "type"), ["get_snapshot", "type"]);
}

#[test]
fn no_process_is_named_that_no_call_has_started() {
    let schema = json!({"properties": {"pid": {"type": "integer"}}, "required": ["pid"]});
    let results = Script::new()
        .tool("list_processes", "", texts(&[]), |_| Ok("PID: 2, Command: server".into()))
        .tool("kill_process", "", schema, |_| fail("No such process. The pid must be one of: 2, 3"))
        .run(&[SHELL]);
    let sent = results.exchanges.iter().filter_map(|it| it.params()?["arguments"]["pid"].as_i64());
    assert_eq!(sent.min(), Some(4_999_999));
}
