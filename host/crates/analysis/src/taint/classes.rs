//! Classes, their instances, and `this`.

use super::{
    Tracer,
    calls::{Arguments, Closure, Site},
    value::{Shape, Value},
};
use crate::syntax::{Class, Node};

/// A method name that more classes have says too little about which is meant.
const MAX_NAMESAKES: usize = 3;
/// The variable that holds the class of the running method.
const CLASS: &str = "%class";

impl<'a> Tracer<'a> {
    pub fn class(&mut self, class: &'a Class) -> Value<'a> {
        let bases = self.values(&class.bases);
        let parent = bases
            .iter()
            .find_map(|it| if let Shape::Object(id) = it.shape { Some(id) } else { None });
        let id = self.new_object(parent);
        self.objects[id].instance = Some(id);
        let value = Value::of(Shape::Object(id));
        self.in_scope(|this| {
            // In Python, the body of a class sees the members before it, and methods do not.
            let (body, outer) = (this.frame.scope, this.objects[this.frame.scope].parent);
            for member in &class.members {
                member.annotation.iter().for_each(|it| _ = this.evaluate(it));
                let field = match &member.value {
                    Some(Node::Function(function)) => {
                        this.frame.scope = outer.unwrap_or(body);
                        let closure = this.closures.len();
                        let method = this.function(function, Some(id));
                        this.frame.scope = body;
                        if !this.frame.is_repeat {
                            this.methods.entry(&member.name).or_default().push(closure);
                        }
                        method
                    }
                    Some(node) => this.evaluate(node),
                    None => continue,
                };
                this.define(id, &member.name, field);
                if this.is_python() {
                    this.define(body, &member.name, field);
                }
                this.note_field(value, &member.name, field);
            }
            class.rest.iter().for_each(|it| _ = this.evaluate(it));
            value
        });
        self.note_tool_class(class, value);
        value
    }

    pub fn instantiate(&mut self, class: usize, arguments: &Arguments<'a>) -> Value<'a> {
        if self.objects[class].instance.is_none() {
            return self.derive(&arguments.all());
        }
        let object = self.new_object(Some(class));
        self.objects[class].instance = Some(object);
        self.construct(class, object, arguments);
        let object = Value::of(Shape::Object(object));
        self.note_definition(object);
        object
    }

    /// A class without a constructor takes its fields as they come, as a dataclass does.
    pub fn construct(&mut self, class: usize, object: usize, arguments: &Arguments<'a>) {
        match self
            .lookup(class, "constructor")
            .or(self.lookup(class, "__init__"))
            .map(|it| it.shape)
        {
            Some(Shape::Function(closure, _)) => _ = self.invoke(closure, Some(object), arguments),
            _ => {
                arguments.keywords.iter().for_each(|(key, it)| self.define(object, key, *it));
                self.push(
                    object,
                    [&arguments.positional[..], &[Value::unknown(arguments.spread)]].concat(),
                );
            }
        }
    }

    pub fn this(&self) -> Option<usize> {
        if let Shape::Object(object) = self.lookup(self.frame.scope, "this")?.shape {
            Some(object)
        } else {
            None
        }
    }

    pub fn base_class(&self) -> Value<'a> {
        match self.lookup(self.frame.scope, CLASS).map(|it| it.shape) {
            Some(Shape::Object(class)) if let Some(base) = self.objects[class].parent => {
                Value::of(Shape::Object(base))
            }
            _ => Value::default(),
        }
    }

    /// Sets `this` in a new frame. Returns the first argument that Python passes to a method.
    pub fn bind_receiver(&mut self, closure: usize, this: Option<usize>) -> Option<usize> {
        let Closure { function, owner, .. } = self.closures[closure];
        let this = match owner {
            Some(class) => this.unwrap_or_else(|| self.any_instance(class)),
            None => this.filter(|_| !function.is_arrow)?,
        };
        self.define(self.frame.scope, "this", Value::of(Shape::Object(this)));
        self.define(self.frame.scope, CLASS, Value::of(Shape::Object(owner?)));
        let is_static = function.decorators.iter().any(|it| it.last_name() == "staticmethod");
        (self.is_python() && !is_static).then_some(this)
    }

    fn any_instance(&mut self, class: usize) -> usize {
        if self.objects[class].instance == Some(class) {
            self.instantiate(class, &Arguments::default());
        }
        self.objects[class].instance.unwrap_or(class)
    }

    /// Follows a call on an unknown object into the few methods of that name.
    pub fn call_by_name(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let methods = self.methods.get(site.name).filter(|it| it.len() <= MAX_NAMESAKES)?.clone();
        let results =
            Vec::from_iter(methods.into_iter().map(|it| self.invoke(it, None, &site.arguments)));
        Some(self.join(results))
    }
}
