// The receiving end of InfiniBand link-level flow control, and the accounts of a port's input
// buffer: a pool for each VL, and one that they share. A release may fall in the same cycle as an
// arrival, on any VL. An arrival is a packet or an FCTBS, as the link brings one at a time.
module credit_receiver #(
    parameter int unsigned NumVls     = 15,  // at least 2
    parameter int unsigned CountWidth = 12,  // of FCTBS, FCCL and ABR
    parameter int unsigned PoolWidth  = 21   // of a pool's size in blocks; more than CountWidth
) (
    input  logic                      clk_i,
    input  logic                      rst_ni,
    // Straps
    input  logic [     PoolWidth-1:0] per_vl_i,
    input  logic [     PoolWidth-1:0] shared_i,
    // The link is down: ABR goes to 0 on every VL, and what is in the buffer stays.
    input  logic                      restart_i,
    // Arrivals
    input  logic                      receive_i,
    input  logic                      total_i,
    input  logic [$clog2(NumVls)-1:0] arrival_vl_i,
    input  logic [    CountWidth-1:0] arrival_blocks_i,  // the packet's size, or the FCTBS
    output logic                      accepted_o,        // the packet has room
    // A packet leaves the buffer.
    input  logic                      release_i,
    input  logic [$clog2(NumVls)-1:0] release_vl_i,
    input  logic [    CountWidth-1:0] release_blocks_i,
    // The VLs whose FCCL this cycle moves
    output logic [        NumVls-1:0] update_due_o,
    // One VL's state before this cycle
    input  logic [$clog2(NumVls)-1:0] query_vl_i,
    output logic [    CountWidth-1:0] fccl_o,
    output logic [       PoolWidth:0] capacity_o
);
  localparam logic [CountWidth-1:0] MaxCredits = 1 << (CountWidth - 1);

  function automatic logic [PoolWidth-1:0] smaller(input logic [PoolWidth-1:0] a,
                                                   input logic [PoolWidth-1:0] b);
    smaller = a < b ? a : b;
  endfunction

  // Shared space is never promised: several VLs could claim it at once.
  function automatic logic [CountWidth-1:0] offer(input logic [PoolWidth-1:0] free);
    offer = free > PoolWidth'(MaxCredits) ? MaxCredits : free[CountWidth-1:0];
  endfunction

  // These arrays have no reset. An entry reads as zero until its valid bit is set, which also lets
  // a restart clear every VL's ABR in one cycle.
  logic [CountWidth-1:0] abr_q[NumVls];  // adjusted blocks received
  logic [2*PoolWidth-1:0] accounts_q[NumVls];  // blocks in the VL's own pool, and in the shared one
  logic [NumVls-1:0] abr_valid_q, accounts_valid_q;
  logic [PoolWidth-1:0] lent_q;  // from the shared pool, to all VLs

  // The arrival

  logic [CountWidth-1:0] abr, abr_d;
  logic [PoolWidth-1:0] own, own_d, borrowed, borrowed_d, size, room, loan;
  logic arrival_moves_limit;

  always_comb begin
    {abr, abr_d, own, own_d, borrowed, borrowed_d, size, room, loan} = '0;
    {accepted_o, arrival_moves_limit} = '0;
    if (receive_i || total_i) begin
      abr = abr_valid_q[arrival_vl_i] ? abr_q[arrival_vl_i] : '0;
      {own, borrowed} = accounts_valid_q[arrival_vl_i] ? accounts_q[arrival_vl_i] : '0;
      room = per_vl_i - own;
      accepted_o = receive_i && PoolWidth'(arrival_blocks_i) <= room;
      size = accepted_o ? PoolWidth'(arrival_blocks_i) : '0;
      loan = smaller(size, shared_i - lent_q);
      abr_d = total_i ? arrival_blocks_i : abr + size[CountWidth-1:0];
      own_d = own + (size - loan);
      borrowed_d = borrowed + loan;
      arrival_moves_limit = abr_d + offer(per_vl_i - own_d) != abr + offer(room);
    end
  end

  // The release, which sees the arrival's effect

  logic [PoolWidth-1:0] kept_own, kept_own_d, kept_borrowed, repaid;
  logic release_moves_limit;

  always_comb begin
    {kept_own, kept_own_d, kept_borrowed, repaid} = '0;
    release_moves_limit = 1'b0;
    if (release_i) begin
      if (accepted_o && arrival_vl_i == release_vl_i) {kept_own, kept_borrowed} = {own_d, borrowed_d};
      else if (accounts_valid_q[release_vl_i]) {kept_own, kept_borrowed} = accounts_q[release_vl_i];
      repaid = smaller(PoolWidth'(release_blocks_i), kept_borrowed);
      kept_own_d = kept_own - (PoolWidth'(release_blocks_i) - repaid);
      release_moves_limit = offer(per_vl_i - kept_own_d) != offer(per_vl_i - kept_own);
    end
  end

  assign update_due_o =
      NumVls'(arrival_moves_limit) << arrival_vl_i | NumVls'(release_moves_limit) << release_vl_i;

  always_ff @(posedge clk_i) begin
    if (accepted_o || total_i) abr_q[arrival_vl_i] <= abr_d;
    if (accepted_o) accounts_q[arrival_vl_i] <= {own_d, borrowed_d};
    if (release_i) accounts_q[release_vl_i] <= {kept_own_d, kept_borrowed - repaid};
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      abr_valid_q <= '0;
      accounts_valid_q <= '0;
      lent_q <= '0;
    end else begin
      abr_valid_q <= restart_i ? '0 : abr_valid_q | NumVls'(accepted_o || total_i) << arrival_vl_i;
      accounts_valid_q <= accounts_valid_q | NumVls'(accepted_o) << arrival_vl_i;
      lent_q <= lent_q + loan - repaid;
    end
  end

  // The query

  logic [PoolWidth-1:0] queried_own, queried_borrowed;

  assign {queried_own, queried_borrowed} =
      accounts_valid_q[query_vl_i] ? accounts_q[query_vl_i] : '0;
  assign fccl_o = (abr_valid_q[query_vl_i] ? abr_q[query_vl_i] : '0) + offer(per_vl_i - queried_own);
  assign capacity_o = {1'b0, per_vl_i} + {1'b0, queried_borrowed};

`ifdef FORMAL
  // The solver picks one VL and the straps. That VL's contents are counted again here, from the
  // pins alone.
  (* anyconst *) logic [$clog2(NumVls)-1:0] f_vl;
  (* anyconst *) logic [PoolWidth-1:0] f_per_vl;
  (* anyconst *) logic [PoolWidth-1:0] f_shared;
  logic [PoolWidth+1:0] f_held_q, f_loans;
  logic [PoolWidth-1:0] f_own, f_borrowed;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) f_held_q <= '0;
    else
      f_held_q <= f_held_q + (accepted_o && arrival_vl_i == f_vl ? arrival_blocks_i : '0) -
          (release_i && release_vl_i == f_vl ? release_blocks_i : '0);
  end

  assign {f_own, f_borrowed} = accounts_valid_q[f_vl] ? accounts_q[f_vl] : '0;

  always_comb begin
    assume (arrival_vl_i < NumVls && release_vl_i < NumVls && query_vl_i < NumVls && f_vl < NumVls);
    assume (per_vl_i == f_per_vl && shared_i == f_shared && !(receive_i && total_i));
    if (release_i) assume (release_blocks_i <= {1'b0, kept_own} + kept_borrowed);

    f_loans = '0;
    for (int vl = 0; vl < NumVls; vl++) begin
      f_loans = f_loans + (accounts_valid_q[vl] ? accounts_q[vl][PoolWidth-1:0] : '0);
    end
    assert (f_loans == lent_q && lent_q <= shared_i);
    assert (f_own <= per_vl_i && f_held_q == f_own + f_borrowed);
    if (query_vl_i == f_vl) assert (f_held_q <= capacity_o);
  end
`endif
endmodule
