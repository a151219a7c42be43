//! Limits that the operator has put on one of a tenant's job types.

use serde::{Deserialize, Serialize};

use crate::{Policy, Rate};

/// They hold whatever the type's handler asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OperatorLimits {
    /// As the policy's.
    pub concurrency: Option<u32>,
    /// As the policy's.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub rate: Option<Rate>,
    /// As the policy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_concurrency: Option<u32>,
    /// As the policy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub key_rate: Option<Rate>,
}

impl OperatorLimits {
    /// Tightens a policy, so that both its own limits and these hold.
    pub fn apply_to(&self, policy: &mut Policy) {
        policy.concurrency = policy.concurrency.into_iter().chain(self.concurrency).min();
        policy.rate = policy.rate.into_iter().chain(self.rate).reduce(Rate::within);
        policy.key_rate = policy.key_rate.into_iter().chain(self.key_rate).reduce(Rate::within);
        // A policy without one allows a single job, which is the tightest.
        let most = self.key_concurrency.unwrap_or(u32::MAX);
        policy.key_concurrency = policy.key_concurrency.map(|jobs| jobs.min(most)).filter(|&jobs| jobs != 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_long_period_nor_a_short_one_gets_past_the_operator_s_rate() {
        let limits = OperatorLimits { rate: "10/1m".parse().ok(), ..OperatorLimits::default() };
        for (own, expected) in
            [("1000/1000m", "10/10m"), ("2/1s", "2/12s"), ("5/1m", "5/1m"), ("99/1s", "10/1m")]
        {
            let mut policy = Policy { rate: own.parse().ok(), ..Policy::default() };
            limits.apply_to(&mut policy);
            assert_eq!(policy.rate, expected.parse().ok(), "{own}");
        }
    }
}
