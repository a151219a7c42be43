//! Writes the component again, with one module for each stage.

use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, ComponentAliasSection, InstanceSection, ModuleArg,
    ModuleSection,
    reencode::{ReencodeComponent, RoundtripReencoder},
};
use wasmparser::CanonicalFunction;

use super::{
    instance::Item,
    module::{self, Indices, name_of},
    read::{Component, Part},
    stages::{Stage, stages},
};

/// `None` if the component is better left as it is.
pub(in crate::load) fn merged(bytes: &[u8]) -> Option<Vec<u8>> {
    let old = Component::read(bytes)?;
    let stages = stages(&old);
    if stages.len() == old.instances.len() || !old.parts.iter().any(|part| matches!(part, Part::Lift { .. }))
    {
        return None;
    }
    let (new, indices) = Default::default();
    let mut writer = Writer { old: &old, stages: &stages, written_stages: 0, new, indices };
    old.parts.iter().try_for_each(|part| writer.write(part))?;
    Some(writer.new.finish())
}

struct Writer<'a> {
    old: &'a Component<'a>,
    stages: &'a [Stage],
    written_stages: u32,
    new: wasm_encoder::Component,
    indices: Indices,
}

/// Each stage has two core instances: its imports, and then its own.
fn imports_of(stage: u32) -> u32 {
    2 * stage
}

impl Writer<'_> {
    fn write(&mut self, part: &Part) -> Option<()> {
        match part {
            Part::Section(section) => self.new.section(section),
            Part::Alias(alias) => {
                let alias = RoundtripReencoder.component_alias(alias.clone()).ok()?;
                self.new.section(ComponentAliasSection::new().alias(alias))
            }
            Part::Lift { function, type_index, options } => {
                // By the first of these, all that the stages import has been declared.
                self.stages[self.written_stages as usize..].iter().try_for_each(|it| self.write_stage(it))?;
                let (function, options) = (self.index_of(*function)?, self.options(options)?);
                self.new.section(CanonicalFunctionSection::new().lift(function, *type_index, options))
            }
        };
        Some(())
    }

    fn write_stage(&mut self, stage: &Stage) -> Option<()> {
        let (module, imports) = module::write(stage, &self.old.instances).ok()?;
        let imports =
            imports.into_iter().map(|item| Some((name_of(item), item.kind(), self.index_of(item)?)));
        let mut instances = InstanceSection::new();
        instances.export_items(imports.collect::<Option<Vec<_>>>()?);
        instances
            .instantiate(self.written_stages, [("", ModuleArg::Instance(imports_of(self.written_stages)))]);
        self.new.section(&ModuleSection(&module)).section(&instances);
        self.written_stages += 1;
        Some(())
    }

    /// Declares it, if this is its first use.
    fn index_of(&mut self, item: Item) -> Option<u32> {
        if let Some(index) = self.indices.get(item) {
            return Some(index);
        }
        if let Item::Canonical(canonical) = item {
            let mut section = CanonicalFunctionSection::new();
            match &self.old.canonicals[canonical] {
                CanonicalFunction::Lower { func_index, options } => {
                    section.lower(*func_index, self.options(options)?)
                }
                CanonicalFunction::ResourceDrop { resource } => section.resource_drop(*resource),
                _ => return None,
            };
            self.new.section(&section);
        } else {
            let stage =
                (0..self.written_stages).find(|&it| self.stages[it as usize].exports.contains(&item))?;
            let (instance, name) = (imports_of(stage) + 1, &name_of(item));
            let alias = Alias::CoreInstanceExport { instance, kind: item.kind(), name };
            self.new.section(ComponentAliasSection::new().alias(alias));
        }
        self.indices.add(item);
        self.indices.get(item)
    }

    fn options(&mut self, options: &[wasmparser::CanonicalOption]) -> Option<Vec<CanonicalOption>> {
        use wasmparser::CanonicalOption::{CompactUTF16, Memory, PostReturn, Realloc, UTF8, UTF16};
        let renumbered = options.iter().map(|option| {
            let defined = self.old.item_of(option).filter(|item| matches!(item, Item::Defined { .. }));
            match option {
                UTF8 | UTF16 | CompactUTF16 => Some((*option).into()),
                Memory(_) => self.index_of(defined?).map(CanonicalOption::Memory),
                Realloc(_) => self.index_of(defined?).map(CanonicalOption::Realloc),
                PostReturn(_) => self.index_of(defined?).map(CanonicalOption::PostReturn),
                _ => None,
            }
        });
        renumbered.collect()
    }
}
