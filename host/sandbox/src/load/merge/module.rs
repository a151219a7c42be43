//! Writes one module that does what a stage's instances did.

use std::collections::HashMap;

use wasm_encoder::{
    CodeSection, DataCountSection, DataSection, ElementSection, ExportKind, ExportSection, FunctionSection,
    GlobalSection, ImportSection, Instruction, MemorySection, Module, NameMap, NameSection, StartSection,
    TableSection, TagSection, TypeSection,
    reencode::{Error, Reencode, utils},
};
use wasmparser::Operator;

use super::{
    instance::{Instance, Item, KINDS},
    stages::Stage,
};

/// A function's body has an index that is out of range.
#[derive(Debug)]
pub(super) struct NotValid;

type Result<T> = std::result::Result<T, Error<NotValid>>;

/// Numbers items in the order that they are added, and each kind by itself.
#[derive(Default)]
pub(super) struct Indices {
    of: HashMap<Item, u32>,
    counts: [u32; KINDS.len()],
}

impl Indices {
    pub(super) fn get(&self, item: Item) -> Option<u32> {
        self.of.get(&item).copied()
    }

    /// Gives it the next index of its kind, unless it has one. Returns whether it is new.
    pub(super) fn add(&mut self, item: Item) -> bool {
        let count = &mut self.counts[item.kind() as usize];
        let is_new = *self.of.entry(item).or_insert(*count) == *count;
        *count += u32::from(is_new);
        is_new
    }
}

/// The name that it is imported and exported under.
pub(super) fn name_of(item: Item) -> String {
    match item {
        Item::Canonical(index) => index.to_string(),
        Item::Defined { instance, kind, index } => format!("{instance}.{kind}.{index}"),
    }
}

#[derive(Default)]
struct Sections {
    types: TypeSection,
    type_count: u32,
    imports: ImportSection,
    functions: FunctionSection,
    tables: TableSection,
    memories: MemorySection,
    tags: TagSection,
    globals: GlobalSection,
    start: Option<u32>,
    elements: ElementSection,
    code: CodeSection,
    data: DataSection,
    function_names: NameMap,
}

/// Also returns what it imports, all from the module with the empty name.
pub(super) fn write(stage: &Stage, all: &[Instance]) -> Result<(Module, Vec<Item>)> {
    let members = || stage.instances.iter().map(|&number| &all[number]);
    let is_inside =
        |item: &Item| matches!(item, Item::Defined { instance, .. } if stage.instances.contains(instance));
    let mut indices = Indices::default();
    let mut imports = Vec::from_iter(members().flat_map(|it| &it.imports).map(|&(item, _)| item));
    imports.retain(|&item| !is_inside(&item) && indices.add(item));
    members().flat_map(|it| it.items.iter().flatten()).for_each(|&item| _ = indices.add(item));

    let mut sections = Sections::default();
    for instance in members() {
        let mut renumbering = Renumbering {
            instance,
            all,
            indices: &indices,
            first_type: sections.type_count,
            first_element: sections.elements.len(),
            first_data: sections.data.len(),
        };
        for &(item, ty) in &instance.imports {
            if imports.get(sections.imports.len() as usize) == Some(&item) {
                sections.imports.import("", &name_of(item), renumbering.entity_type(ty)?);
            }
        }
        sections.add_definitions(instance, &mut renumbering)?;
    }
    let mut exports = ExportSection::new();
    for &item in &stage.exports {
        exports.export(&name_of(item), item.kind(), indices.of[&item]);
    }
    Ok((sections.finish(&exports), imports))
}

impl Sections {
    fn add_definitions(&mut self, instance: &Instance, renumbering: &mut Renumbering) -> Result<()> {
        self.type_count += instance.type_count as u32;
        for group in &instance.types {
            renumbering.parse_recursive_type_group(self.types.ty(), group.clone())?;
        }
        let imported = instance.items[ExportKind::Func as usize].len() - instance.bodies.len();
        for ((&ty, body), index) in
            instance.function_types.iter().zip(&instance.bodies).zip(imported as u32..)
        {
            self.functions.function(renumbering.type_index(ty)?);
            renumbering.parse_function_body(&mut self.code, body.clone())?;
            // A backtrace is to give the number that the author's tools do.
            let name = instance
                .function_names
                .get(&index)
                .map_or_else(|| format!("function {index}"), |&it| it.into());
            self.function_names.append(renumbering.function_index(index)?, &name);
        }
        for table in &instance.tables {
            renumbering.parse_table(&mut self.tables, table.clone())?;
        }
        for &memory in &instance.memories {
            self.memories.memory(renumbering.memory_type(memory)?);
        }
        for &tag in &instance.tags {
            self.tags.tag(renumbering.tag_type(tag)?);
        }
        for global in &instance.globals {
            renumbering.parse_global(&mut self.globals, global.clone())?;
        }
        for element in &instance.elements {
            renumbering.parse_element(&mut self.elements, element.clone())?;
        }
        for data in &instance.data {
            renumbering.parse_data(&mut self.data, data.clone())?;
        }
        self.start = instance.start.map(|index| renumbering.function_index(index)).transpose()?;
        Ok(())
    }

    fn finish(self, exports: &ExportSection) -> Module {
        let mut module = Module::new();
        module.section(&self.types).section(&self.imports).section(&self.functions);
        module.section(&self.tables).section(&self.memories);
        if !self.tags.is_empty() {
            module.section(&self.tags);
        }
        module.section(&self.globals).section(exports);
        if let Some(function_index) = self.start {
            module.section(&StartSection { function_index });
        }
        module.section(&self.elements).section(&DataCountSection { count: self.data.len() });
        let mut names = NameSection::new();
        names.functions(&self.function_names);
        module.section(&self.code).section(&self.data).section(&names);
        module
    }
}

/// Turns one instance's indices into the merged module's.
struct Renumbering<'a> {
    instance: &'a Instance<'a>,
    all: &'a [Instance<'a>],
    indices: &'a Indices,
    first_type: u32,
    first_element: u32,
    first_data: u32,
}

impl Renumbering<'_> {
    fn index(&self, kind: ExportKind, index: u32) -> Result<u32> {
        self.instance
            .item(kind, index)
            .and_then(|item| self.indices.get(item))
            .ok_or(Error::UserError(NotValid))
    }
}

fn shifted(index: u32, first: u32, count: usize) -> Result<u32> {
    if (index as usize) < count { Ok(first + index) } else { Err(Error::UserError(NotValid)) }
}

impl Reencode for Renumbering<'_> {
    type Error = NotValid;

    fn function_index(&mut self, index: u32) -> Result<u32> {
        self.index(ExportKind::Func, index)
    }

    fn table_index(&mut self, index: u32) -> Result<u32> {
        self.index(ExportKind::Table, index)
    }

    fn memory_index(&mut self, index: u32) -> Result<u32> {
        self.index(ExportKind::Memory, index)
    }

    fn global_index(&mut self, index: u32) -> Result<u32> {
        self.index(ExportKind::Global, index)
    }

    fn tag_index(&mut self, index: u32) -> Result<u32> {
        self.index(ExportKind::Tag, index)
    }

    fn type_index(&mut self, index: u32) -> Result<u32> {
        shifted(index, self.first_type, self.instance.type_count)
    }

    fn element_index(&mut self, index: u32) -> Result<u32> {
        shifted(index, self.first_element, self.instance.elements.len())
    }

    fn data_index(&mut self, index: u32) -> Result<u32> {
        shifted(index, self.first_data, self.instance.data.len())
    }

    /// Wasmtime prepares a table or a memory in advance only if its segments' offsets are plain numbers.
    fn instruction<'a>(&mut self, operator: Operator<'a>) -> Result<Instruction<'a>> {
        if let Operator::GlobalGet { global_index } = operator
            && let Some(Item::Defined { instance, index, .. }) =
                self.instance.item(ExportKind::Global, global_index)
            && let Some(value) = self.all[instance].constant(index)
        {
            return Ok(Instruction::I32Const(value));
        }
        utils::instruction(self, operator)
    }
}
