//! A sound server and client for each protocol, and their planted defects
