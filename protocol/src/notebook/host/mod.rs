//! An honest notebook host.
