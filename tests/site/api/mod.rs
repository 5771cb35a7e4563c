//! The routes, as their clients see them.

mod abuse;
mod blocking;
mod challenge;
mod detector;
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
