// What waits for one output: in each lane, a linked list of packets for each input. The packets
// themselves stay in their inputs' buffers. Each lane offers the head of one list, round robin.
module output_queues #(
    parameter  int Ports     = 9,
    parameter  int Lanes     = 10,
    parameter  int Cells     = 8192,
    parameter  int InfoBits  = 15,                  // kept with each packet
    localparam int CellBits  = $clog2(Cells),
    localparam int PortBits  = $clog2(Ports),
    localparam int LaneBits  = $clog2(Lanes),
    localparam int EntryBits = InfoBits + CellBits
) (
    input  logic                      clk_i,
    input  logic                      rst_ni,
    input  logic                      push_i,
    input  logic [      LaneBits-1:0] push_lane_i,
    input  logic [      PortBits-1:0] push_input_i,
    input  logic [     EntryBits-1:0] push_entry_i,     // its info, above its first cell
    output logic [         Lanes-1:0] occupied_o,
    // The inputs. A packet that is still arriving is not offered if its input is slower than this
    // output, or if its lane is being discarded.
    input  logic [         Ports-1:0] available_i,
    input  logic [         Ports-1:0] filling_i,
    input  logic [Ports*CellBits-1:0] filling_cells_i,
    input  logic [         Ports-1:0] slower_i,
    input  logic [         Lanes-1:0] discarding_i,
    // The offers are registered, so those in the cycle after a pop are out of date.
    output logic [         Lanes-1:0] offers_o,
    output logic [         Lanes-1:0] offers_discard_o,
    output logic [      Lanes*64-1:0] offered_o,        // for each lane, its input above its entry
    input  logic                      pop_i,
    input  logic [      LaneBits-1:0] pop_lane_i,
    input  logic [      PortBits-1:0] pop_input_i
);
  localparam int WaitingBits = $clog2(Lanes * Ports);

  logic [EntryBits-1:0] heads_q[Lanes*2**PortBits];
  logic [CellBits-1:0] tails_q[Lanes*2**PortBits];
  logic [EntryBits-1:0] links_q[Ports*Cells];  // by input and first cell: the packet behind it
  logic [Lanes*Ports-1:0] waiting_q;  // for each lane, the inputs whose list is not empty

  logic [LaneBits+PortBits-1:0] pushed, popped;
  logic [WaitingBits-1:0] pushed_bit, popped_bit;
  logic [CellBits-1:0] popped_cell;
  logic pop_empties, push_starts_list;

  assign pushed = {push_lane_i, push_input_i};
  assign popped = {pop_lane_i, pop_input_i};
  assign pushed_bit = WaitingBits'(push_lane_i * Ports) + WaitingBits'(push_input_i);
  assign popped_bit = WaitingBits'(pop_lane_i * Ports) + WaitingBits'(pop_input_i);
  assign popped_cell = heads_q[popped][CellBits-1:0];
  assign pop_empties = pop_i && popped_cell == tails_q[popped];
  assign push_starts_list = !waiting_q[pushed_bit] || pop_empties && popped == pushed;

  always_ff @(posedge clk_i) begin
    if (pop_i) heads_q[popped] <= links_q[{pop_input_i, popped_cell}];
    if (push_i) begin
      if (push_starts_list) heads_q[pushed] <= push_entry_i;
      else links_q[{push_input_i, tails_q[pushed]}] <= push_entry_i;
      tails_q[pushed] <= push_entry_i[CellBits-1:0];
    end
  end

  logic [Lanes*PortBits-1:0] last_served_q, next_served;
  logic [Lanes-1:0] can_offer;
  logic [Ports-1:0] eligible, needs_tail;

  // The guards change no offer. They spare a simulator the search.
  always_comb begin
    {occupied_o, can_offer, next_served, eligible, needs_tail} = '0;
    if (waiting_q != '0) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        if (waiting_q[lane*Ports+:Ports] != '0) begin
          occupied_o[lane] = 1'b1;
          eligible = waiting_q[lane*Ports+:Ports] & available_i;
          needs_tail = eligible & filling_i & (discarding_i[lane] ? '1 : slower_i);
          if (needs_tail != '0) begin
            for (int i = 0; i < Ports; i++) begin
              if (needs_tail[i] && heads_q[lane*2**PortBits+i][CellBits-1:0] ==
                  filling_cells_i[i*CellBits+:CellBits]) begin
                eligible[i] = 1'b0;
              end
            end
          end
          can_offer[lane] = eligible != '0;
          next_served[lane*PortBits+:PortBits] = PortBits'(switch_pkg::next_in_turn(
              64'(eligible), 6'(last_served_q[lane*PortBits+:PortBits])));
        end
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      waiting_q <= '0;
      last_served_q <= '0;
      offers_o <= '0;
      offers_discard_o <= '0;
    end else begin
      offers_o <= can_offer;
      offers_discard_o <= can_offer & discarding_i;
      if (pop_i) last_served_q[pop_lane_i*PortBits+:PortBits] <= pop_input_i;
      if (pop_empties) waiting_q[popped_bit] <= 1'b0;
      if (push_i) waiting_q[pushed_bit] <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (can_offer != '0) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        if (can_offer[lane]) begin
          offered_o[lane*64+:64] <= 64'({
            next_served[lane*PortBits+:PortBits],
            heads_q[{LaneBits'(lane), next_served[lane*PortBits+:PortBits]}]
          });
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    only_waiting_packets_are_popped : assert (!pop_i || waiting_q[popped_bit]);
  end
endmodule
