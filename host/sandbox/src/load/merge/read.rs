//! Takes a component apart into its core instances and the rest.

use std::collections::HashMap;

use wasm_encoder::{ExportKind, RawSection};
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, ComponentExternalKind, ComponentInstance,
    ComponentOuterAliasKind, ComponentType, Import, Parser, Payload, Validator, WasmFeatures,
};

use super::instance::{ByKind, Instance, Item};

/// What a component has beside its core instances.
pub(super) enum Part<'a> {
    Section(RawSection<'a>),
    Alias(ComponentAlias<'a>),
    Lift { function: Item, type_index: u32, options: Box<[CanonicalOption]> },
}

#[derive(Default)]
pub(super) struct Component<'a> {
    pub(super) parts: Vec<Part<'a>>,
    /// Those that are made of a module, in the order that they start in.
    pub(super) instances: Vec<Instance<'a>>,
    pub(super) canonicals: Vec<CanonicalFunction>,
    /// What each of the component's core indices stands for.
    items: ByKind<Item>,
    /// Each is taken when it is instantiated.
    modules: Vec<Option<&'a [u8]>>,
    /// Of every core instance.
    exports: Vec<HashMap<&'a str, Item>>,
    has_lifted: bool,
}

impl<'a> Component<'a> {
    /// `None` if it is not valid, or has something that the usual toolchains do not make. Functions' bodies are not checked.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (mut component, mut depth) = (Self::default(), 0);
        let mut validator = Validator::new_with_features(WasmFeatures::all());
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload.ok()?;
            validator.payload(&payload).ok()?;
            if refers_to_modules(&payload) {
                return None;
            }
            match payload {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                payload if depth == 1 => component.add(payload, bytes)?,
                // It could have a start function, which would then run too early.
                Payload::ModuleSection { .. } => return None,
                _ => {}
            }
        }
        Some(component)
    }

    fn add(&mut self, payload: Payload<'a>, bytes: &'a [u8]) -> Option<()> {
        let (id, range) = payload.as_section()?;
        let data = bytes.get(range)?;
        match payload {
            Payload::CustomSection(_) => {}
            Payload::ModuleSection { .. } => self.modules.push(Some(data)),
            Payload::InstanceSection(section) if !self.has_lifted => {
                section.into_iter().try_for_each(|instance| self.add_instance(instance.ok()?))?
            }
            Payload::ComponentAliasSection(section) => {
                section.into_iter().try_for_each(|alias| self.add_alias(alias.ok()?))?
            }
            Payload::ComponentCanonicalSection(section) => {
                section.into_iter().try_for_each(|function| self.add_canonical(function.ok()?))?
            }
            Payload::ComponentTypeSection(section)
                if section.clone().into_iter().flatten().any(has_destructor) =>
            {
                return None;
            }
            Payload::ComponentTypeSection(_)
            | Payload::ComponentImportSection(_)
            | Payload::ComponentSection { .. }
            | Payload::ComponentInstanceSection(_)
            | Payload::ComponentExportSection(_) => self.parts.push(Part::Section(RawSection { id, data })),
            _ => return None,
        }
        Some(())
    }

    fn add_instance(&mut self, instance: wasmparser::Instance<'a>) -> Option<()> {
        let exports = match instance {
            wasmparser::Instance::FromExports(exports) => exports
                .iter()
                .map(|it| Some((it.name, self.item(it.kind.into(), it.index)?)))
                .collect::<Option<_>>()?,
            wasmparser::Instance::Instantiate { module_index, args } => {
                let module = self.modules.get_mut(module_index as usize)?.take()?;
                let resolve = |import: &Import| {
                    self.export(
                        args.iter().find(|argument| argument.name == import.module)?.index,
                        import.name,
                    )
                };
                let mut instance = Instance::read(module, self.instances.len(), resolve)?;
                let exports = std::mem::take(&mut instance.exports);
                self.instances.push(instance);
                exports
            }
        };
        self.exports.push(exports);
        Some(())
    }

    fn add_alias(&mut self, alias: ComponentAlias<'a>) -> Option<()> {
        if let ComponentAlias::CoreInstanceExport { instance_index, name, .. } = alias {
            let item = self.export(instance_index, name)?;
            self.items[item.kind() as usize].push(item);
        } else {
            self.parts.push(Part::Alias(alias));
        }
        Some(())
    }

    fn add_canonical(&mut self, function: CanonicalFunction) -> Option<()> {
        match function {
            CanonicalFunction::Lift { core_func_index, type_index, options } => {
                let function = self.item(ExportKind::Func, core_func_index)?;
                self.parts.push(Part::Lift { function, type_index, options });
                self.has_lifted = true;
            }
            CanonicalFunction::Lower { .. } | CanonicalFunction::ResourceDrop { .. } if !self.has_lifted => {
                self.items[ExportKind::Func as usize].push(Item::Canonical(self.canonicals.len()));
                self.canonicals.push(function);
            }
            _ => return None,
        }
        Some(())
    }

    fn export(&self, instance: u32, name: &str) -> Option<Item> {
        self.exports.get(instance as usize)?.get(name).copied()
    }

    pub(super) fn item(&self, kind: ExportKind, index: u32) -> Option<Item> {
        self.items[kind as usize].get(index as usize).copied()
    }

    /// The memory or the function that an option names.
    pub(super) fn item_of(&self, option: &CanonicalOption) -> Option<Item> {
        match *option {
            CanonicalOption::Memory(index) => self.item(ExportKind::Memory, index),
            CanonicalOption::Realloc(index) | CanonicalOption::PostReturn(index) => {
                self.item(ExportKind::Func, index)
            }
            _ => None,
        }
    }

    /// What must exist before that canonical function can.
    pub(super) fn needs_of(&self, canonical: usize) -> impl Iterator<Item = Item> {
        let options = match &self.canonicals[canonical] {
            CanonicalFunction::Lower { options, .. } => &options[..],
            _ => &[],
        };
        options.iter().filter_map(|option| self.item_of(option))
    }
}

fn has_destructor(definition: ComponentType) -> bool {
    matches!(definition, ComponentType::Resource { dtor: Some(_), .. })
}

/// Whether it passes a module on, by an index that would not last.
fn refers_to_modules(payload: &Payload) -> bool {
    let module = ComponentExternalKind::Module;
    match payload {
        Payload::ComponentImportSection(section) => {
            section.clone().into_iter().flatten().any(|import| import.ty.kind() == module)
        }
        Payload::ComponentExportSection(section) => {
            section.clone().into_iter().flatten().any(|export| export.kind == module)
        }
        Payload::ComponentInstanceSection(section) => {
            section.clone().into_iter().flatten().any(|it| match it {
                ComponentInstance::Instantiate { args, .. } => args.iter().any(|it| it.kind == module),
                ComponentInstance::FromExports(exports) => exports.iter().any(|it| it.kind == module),
            })
        }
        Payload::ComponentAliasSection(section) => section.clone().into_iter().flatten().any(|it| match it {
            ComponentAlias::InstanceExport { kind, .. } => kind == module,
            ComponentAlias::Outer { kind, .. } => kind == ComponentOuterAliasKind::CoreModule,
            ComponentAlias::CoreInstanceExport { .. } => false,
        }),
        _ => false,
    }
}
