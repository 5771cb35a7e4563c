//! The routes, as their clients see them.

mod abuse;
mod challenge;
mod floods;
mod keys;
mod limits;
mod links;
mod openapi;
mod sharing;
mod shorten;
mod transfer;
mod visits;
mod yourls;
