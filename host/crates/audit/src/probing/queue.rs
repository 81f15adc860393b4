//! The items of one stage, and which sandbox takes each.

use std::sync::Mutex;

use tokio::sync::watch;

use crate::lock;

#[derive(Clone, Copy)]
pub struct Turn {
    /// Absent for the server as a whole.
    pub item: Option<usize>,
    /// The only sandbox that may take it.
    pub home: Option<usize>,
}

pub struct Queue {
    /// Each turn, and whether it has been taken.
    turns: Mutex<Vec<(Turn, bool)>>,
    /// How many are left that any sandbox may take.
    open: watch::Sender<usize>,
    rest: Mutex<Vec<Turn>>,
}

impl Queue {
    pub fn new(turns: Vec<Turn>) -> Self {
        let open = watch::Sender::new(turns.iter().filter(|turn| turn.home.is_none()).count());
        let turns = Mutex::new(turns.into_iter().map(|turn| (turn, false)).collect());
        Self { turns, open, rest: Mutex::default() }
    }

    pub fn len(&self) -> usize {
        lock(&self.turns).len()
    }

    /// The next turn of sandbox `index`, with its position. Any but the first takes an open turn
    /// only when it is `needed`, since it lacks the state that earlier calls built.
    pub async fn take<F: Future<Output = ()>>(
        &self,
        index: usize,
        needed: impl Fn() -> F,
    ) -> Option<(usize, Turn)> {
        if index > 0
            && let Some(own) = self.take_first(|home| home == Some(index))
        {
            return Some(own);
        }
        if index > 0 {
            self.waits_for(needed()).await?;
        }
        self.take_first(|home| home.is_none_or(|home| home == index))
    }

    fn take_first(&self, fits: impl Fn(Option<usize>) -> bool) -> Option<(usize, Turn)> {
        let mut turns = lock(&self.turns);
        let position = turns.iter().position(|(turn, taken)| !taken && fits(turn.home))?;
        let (turn, taken) = &mut turns[position];
        *taken = true;
        self.open.send_modify(|open| *open -= usize::from(turn.home.is_none()));
        Some((position, *turn))
    }

    /// What `event` brings, if it comes while there are still open turns.
    pub async fn waits_for<T>(&self, event: impl Future<Output = T>) -> Option<T> {
        let mut open = self.open.subscribe();
        tokio::select! {
            biased;
            _ = open.wait_for(|open| *open == 0) => None,
            outcome = event => Some(outcome),
        }
    }

    /// How many turns have been taken, and how many are left.
    pub fn progress(&self) -> (usize, usize) {
        let turns = lock(&self.turns);
        let taken = turns.iter().filter(|(_, taken)| *taken).count();
        (taken, turns.len() - taken)
    }

    /// Ends the queue early. What was not taken is for [`Queue::into_rest`].
    pub fn close(&self) {
        let mut turns = lock(&self.turns);
        lock(&self.rest).extend(turns.iter().filter(|(_, taken)| !taken).map(|(turn, _)| *turn));
        turns.iter_mut().for_each(|(_, taken)| *taken = true);
        self.open.send_replace(0);
    }

    pub fn into_rest(self) -> Vec<Turn> {
        lock(&self.rest).clone()
    }

    /// Ties a turn that was taken to sandbox `index`, for the next stage.
    pub fn settle(&self, position: usize, index: usize) {
        lock(&self.turns)[position].0.home = Some(index);
    }

    pub fn into_taken(self) -> Vec<Turn> {
        lock(&self.turns).iter().map(|(turn, _)| *turn).collect()
    }
}
