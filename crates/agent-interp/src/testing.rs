//! Support for testing agents: a scripted model and, with the `simulation` feature, seeded runs on
//! a virtual clock.

mod scripted;
#[cfg(feature = "simulation")]
mod simulation;
#[cfg(feature = "simulation")]
mod world;

pub use self::scripted::{ScriptedModel, calls};
#[cfg(feature = "simulation")]
pub use self::simulation::{FailedSeed, Simulation};
#[cfg(feature = "simulation")]
pub use self::world::World;
