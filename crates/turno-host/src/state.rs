use std::any::{Any, type_name};
use std::sync::Arc;

/// The values that a host shares with its handlers, one for each type. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct States(Arc<Vec<Arc<dyn Any + Send + Sync>>>);

impl States {
    /// Adds `value`, in place of any earlier value of its type.
    pub fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        let values = Arc::make_mut(&mut self.0);
        values.retain(|earlier| !earlier.is::<T>());
        values.push(Arc::new(value));
    }

    /// The value of type `T`.
    ///
    /// # Errors
    ///
    /// If none was added.
    pub fn get<T: 'static>(&self) -> Result<&T, MissingState> {
        self.0
            .iter()
            .find_map(|value| value.downcast_ref())
            .ok_or(MissingState { name: type_name::<T>() })
    }
}

/// A handler asks for state that the host was not given.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the host has no state of type `{name}`; add it with `Host::state`")]
pub struct MissingState {
    name: &'static str,
}
