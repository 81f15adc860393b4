//! Classes, their instances, and `this`.

use super::{
    Interpreter,
    functions::Site,
    value::{Arguments, Closure, Kind, Value},
};
use crate::syntax::{Class, Node};

/// A method name that more classes have says too little about which is meant.
const MAX_NAMESAKES: usize = 3;
/// The variable that holds the class of the running method.
const CLASS: &str = "%class";

impl<'a> Interpreter<'a> {
    pub fn class(&mut self, class: &'a Class) -> Value<'a> {
        let mut bases = self.values(&class.bases).into_iter();
        let parent = bases.find_map(|it| if let Value::Object(id) = it { Some(id) } else { None });
        let id = self.new_object(parent);
        self.objects[id].kind = Kind::Class { class, scope: self.frame.scope, instance: None };
        bases.for_each(|mixin| self.copy_fields(mixin, id));
        for member in &class.members {
            let value = match &member.value {
                Some(Node::Function(function)) => {
                    let closure = self.new_closure(function, Some(id));
                    if self.run.is_none() {
                        self.methods.entry(&member.name).or_default().push(closure);
                    }
                    self.note_name(&member.name, Value::Function(closure, None));
                    Value::Function(closure, None)
                }
                Some(value) => self.evaluate(value),
                None => continue,
            };
            self.define(id, &member.name, value);
        }
        self.note_settings(class);
        self.note_definition(id);
        Value::Object(id)
    }

    pub fn instantiate(&mut self, class: usize, arguments: &Arguments<'a>) -> Value<'a> {
        let Kind::Class { .. } = self.objects[class].kind else { return Value::Unknown };
        if let Some(data) = arguments.spread.filter(|_| self.holder(class, "__init__").is_none()) {
            return self.validate_model(class, Value::Data(data));
        }
        let object = self.new_object(Some(class));
        if let Kind::Class { instance, .. } = &mut self.objects[class].kind {
            *instance = Some(object);
        }
        self.construct(class, object, arguments);
        self.note_definition(object);
        Value::Object(object)
    }

    /// A class without a constructor takes its fields as keywords, as a dataclass does.
    pub fn construct(&mut self, class: usize, object: usize, arguments: &Arguments<'a>) {
        match self.lookup(class, "constructor").or(self.lookup(class, "__init__")) {
            Some(Value::Function(closure, _)) => _ = self.invoke(closure, Some(object), arguments),
            _ => arguments.keywords.iter().for_each(|(key, it)| self.define(object, key, *it)),
        }
    }

    pub fn this(&self) -> Option<usize> {
        match self.lookup(self.frame.scope, "this")? {
            Value::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn base_class(&self) -> Value<'a> {
        let Some(Value::Object(class)) = self.lookup(self.frame.scope, CLASS) else {
            return Value::Unknown;
        };
        self.objects[class].parent.map_or(Value::Unknown, Value::Object)
    }

    /// Sets `this` in a new frame. Returns the first argument that Python passes to a method.
    pub fn bind_receiver(&mut self, closure: usize, this: Option<usize>) -> Option<usize> {
        let Closure { function, owner, .. } = self.closures[closure];
        let this = match owner {
            Some(class) => this.unwrap_or_else(|| self.any_instance(class)),
            None => this.filter(|_| !function.is_arrow)?,
        };
        self.define(self.frame.scope, "this", Value::Object(this));
        self.define(self.frame.scope, CLASS, Value::Object(owner?));
        let is_static = function.decorators.iter().any(|it| it.last_name() == "staticmethod");
        (self.is_python() && !is_static).then_some(this)
    }

    fn any_instance(&mut self, class: usize) -> usize {
        if let Kind::Class { instance: None, .. } = self.objects[class].kind {
            self.instantiate(class, &Arguments::of([Value::Unknown; 4]));
        }
        match self.objects[class].kind {
            Kind::Class { instance: Some(instance), .. } => instance,
            _ => class,
        }
    }

    /// Follows a call on an unknown object into the few methods of that name.
    pub fn call_by_name(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let is_method = matches!(site.call.callee, Node::Member(..));
        let methods = self.methods.get(site.name).filter(|_| is_method && self.run.is_some())?;
        let methods = (methods.len() <= MAX_NAMESAKES).then(|| methods.clone())?;
        let results = methods.into_iter().map(|it| self.invoke(it, None, &site.arguments));
        let results = Vec::from_iter(results);
        Some(self.join(results))
    }
}
