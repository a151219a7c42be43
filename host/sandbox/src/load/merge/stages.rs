//! Which instances can become one. Those of one stage do, and the stages start in order.

use std::collections::{BTreeSet, HashMap};

use super::{
    instance::Item,
    read::{Component, Part},
};

#[derive(Default)]
pub(super) struct Stage {
    pub(super) instances: Vec<usize>,
    /// What they define and others use.
    pub(super) exports: BTreeSet<Item>,
}

pub(super) fn stages(component: &Component) -> Vec<Stage> {
    let stage_of = earliest_stages(component);
    let mut stages = Vec::new();
    stages.resize_with(stage_of.iter().max().map_or(0, |last| last + 1), Stage::default);
    for (instance, &stage) in stage_of.iter().enumerate() {
        stages[stage].instances.push(instance);
    }

    let mut export = |item, user: Option<usize>| match item {
        Item::Defined { instance, .. } if user != Some(stage_of[instance]) => {
            stages[stage_of[instance]].exports.insert(item);
        }
        _ => {}
    };
    for (instance, &stage) in component.instances.iter().zip(&stage_of) {
        instance.imports.iter().for_each(|&(item, _)| export(item, Some(stage)));
    }
    (0..component.canonicals.len()).flat_map(|it| component.needs_of(it)).for_each(|item| export(item, None));
    for part in &component.parts {
        if let Part::Lift { function, options, .. } = part {
            let named = options.iter().filter_map(|option| component.item_of(option));
            named.chain([*function]).for_each(|item| export(item, None));
        }
    }
    stages
}

/// An instance may start ahead of earlier ones only where no code could tell.
fn earliest_stages(component: &Component) -> Vec<usize> {
    let mut stage_of = Vec::new();
    let mut last_filled_in = HashMap::new();
    let mut after_last_start = 0;
    for instance in &component.instances {
        let importable = instance.imports.iter().map(|&(item, _)| importable_in(item, component, &stage_of));
        let fillable = instance.filled().filter_map(|item| last_filled_in.get(&item).copied());
        // A start function may look at all that came before it, and must see nothing that came after.
        let startable = instance.start.and(stage_of.iter().max().copied());
        let stage = importable.chain(fillable).chain(startable).fold(after_last_start, usize::max);

        last_filled_in.extend(instance.filled().map(|item| (item, stage)));
        if instance.start.is_some() {
            after_last_start = stage + 1;
        }
        stage_of.push(stage);
    }
    stage_of
}

/// A call to the host that passes data needs the guest's memory, so that must have been made in an earlier stage.
fn importable_in(item: Item, component: &Component, stage_of: &[usize]) -> usize {
    let after = |need| match need {
        Item::Defined { instance, .. } => Some(stage_of[instance] + 1),
        Item::Canonical(_) => None,
    };
    match item {
        Item::Defined { instance, .. } => stage_of[instance],
        Item::Canonical(canonical) => component.needs_of(canonical).filter_map(after).max().unwrap_or(0),
    }
}
