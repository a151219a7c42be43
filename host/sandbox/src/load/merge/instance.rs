//! A core module, with what each of its imports stands for.

use std::collections::HashMap;

use wasm_encoder::ExportKind;
use wasmparser::{
    Data, DataKind, Element, ElementKind, FunctionBody, Global, Import, KnownCustom, MemoryType, Name,
    Operator, Parser, Payload, RecGroup, Table, TagType, TypeRef,
};

/// In the order of their numbers.
pub(super) const KINDS: [ExportKind; 5] =
    [ExportKind::Func, ExportKind::Table, ExportKind::Memory, ExportKind::Global, ExportKind::Tag];

/// One list for each of [`KINDS`].
pub(super) type ByKind<T> = [Vec<T>; KINDS.len()];

/// A function, table, memory, global or tag, by where it is defined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Item {
    /// One of the component's `canon` functions, through which the guest calls the host.
    Canonical(usize),
    /// `index` counts what that instance defines, and not its imports.
    Defined { instance: usize, kind: usize, index: usize },
}

impl Item {
    pub(super) fn kind(self) -> ExportKind {
        match self {
            Self::Canonical(_) => ExportKind::Func,
            Self::Defined { kind, .. } => KINDS[kind],
        }
    }
}

#[derive(Default)]
pub(super) struct Instance<'a> {
    /// What each of the module's indices stands for.
    pub(super) items: ByKind<Item>,
    pub(super) imports: Vec<(Item, TypeRef)>,
    pub(super) exports: HashMap<&'a str, Item>,
    pub(super) types: Vec<RecGroup>,
    pub(super) type_count: usize,
    pub(super) function_types: Vec<u32>,
    pub(super) bodies: Vec<FunctionBody<'a>>,
    pub(super) function_names: HashMap<u32, &'a str>,
    pub(super) tables: Vec<Table<'a>>,
    pub(super) memories: Vec<MemoryType>,
    pub(super) globals: Vec<Global<'a>>,
    pub(super) tags: Vec<TagType>,
    pub(super) elements: Vec<Element<'a>>,
    pub(super) data: Vec<Data<'a>>,
    pub(super) start: Option<u32>,
}

fn all<T>(entries: impl IntoIterator<Item = wasmparser::Result<T>>) -> Option<Vec<T>> {
    entries.into_iter().map(Result::ok).collect()
}

impl<'a> Instance<'a> {
    /// For a module whose sections are valid. `number` is its place among the component's instances.
    pub(super) fn read(
        module: &'a [u8],
        number: usize,
        resolve: impl Fn(&Import) -> Option<Item>,
    ) -> Option<Self> {
        let (mut it, mut exports) = (Self::default(), Vec::new());
        for payload in Parser::new(0).parse_all(module) {
            match payload.ok()? {
                Payload::TypeSection(section) => it.types = all(section)?,
                Payload::ImportSection(section) => {
                    for import in all(section.into_imports())? {
                        it.imports.push((resolve(&import)?, import.ty));
                    }
                }
                Payload::FunctionSection(section) => it.function_types = all(section)?,
                Payload::TableSection(section) => it.tables = all(section)?,
                Payload::MemorySection(section) => it.memories = all(section)?,
                Payload::TagSection(section) => it.tags = all(section)?,
                Payload::GlobalSection(section) => it.globals = all(section)?,
                Payload::ExportSection(section) => exports = all(section)?,
                Payload::StartSection { func, .. } => it.start = Some(func),
                Payload::ElementSection(section) => it.elements = all(section)?,
                Payload::DataSection(section) => it.data = all(section)?,
                Payload::CodeSectionEntry(body) => it.bodies.push(body),
                Payload::CustomSection(section) => it.read_names(section.as_known()),
                _ => {}
            }
        }

        it.type_count = it.types.iter().map(|group| group.types().len()).sum();
        for &(item, _) in &it.imports {
            it.items[item.kind() as usize].push(item);
        }
        let counts = [it.bodies.len(), it.tables.len(), it.memories.len(), it.globals.len(), it.tags.len()];
        for (kind, count) in counts.into_iter().enumerate() {
            it.items[kind].extend((0..count).map(|index| Item::Defined { instance: number, kind, index }));
        }
        for export in exports {
            it.exports.insert(export.name, it.item(export.kind.into(), export.index)?);
        }
        Some(it)
    }

    fn read_names(&mut self, section: KnownCustom<'a>) {
        let KnownCustom::Name(subsections) = section else { return };
        for subsection in subsections.map_while(Result::ok) {
            if let Name::Function(names) = subsection {
                self.function_names
                    .extend(names.into_iter().map_while(Result::ok).map(|it| (it.index, it.name)));
            }
        }
    }

    pub(super) fn item(&self, kind: ExportKind, index: u32) -> Option<Item> {
        self.items[kind as usize].get(index as usize).copied()
    }

    /// The tables and memories that its segments fill.
    pub(super) fn filled(&self) -> impl Iterator<Item = Item> {
        let tables = self.elements.iter().filter_map(|element| match element.kind {
            ElementKind::Active { table_index, .. } => self.item(ExportKind::Table, table_index.unwrap_or(0)),
            _ => None,
        });
        let memories = self.data.iter().filter_map(|data| match data.kind {
            DataKind::Active { memory_index, .. } => self.item(ExportKind::Memory, memory_index),
            DataKind::Passive => None,
        });
        tables.chain(memories)
    }

    /// The value of a global that it defines, if that is always the same 32-bit number.
    pub(super) fn constant(&self, index: usize) -> Option<i32> {
        let global = &self.globals[index];
        match all(global.init_expr.get_operators_reader())?[..] {
            [Operator::I32Const { value }, Operator::End] if !global.ty.mutable => Some(value),
            _ => None,
        }
    }
}
